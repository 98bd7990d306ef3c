import { Rig } from './rig.js';

const UNKNOWN_TOPIC = 3;

/** librdkafka's mock cluster, in a process of its own so that it can be frozen. */
export class MockBroker {
  #rig = new Rig();
  child = this.#rig.child;

  async open() {
    this.brokers = (await this.#rig.call('mock')).brokers;
  }

  close() {
    return this.#rig.close();
  }

  start() {
    return this.#rig.call('mock_up');
  }

  stop() {
    return this.#rig.call('mock_down');
  }

  /** The mock makes any topic that a client asks about, so one that is to come later is hidden. */
  async planTopic(topic, { partitions }) {
    await this.#rig.call('mock_topic', { topic, partitions });
    await this.#rig.call('mock_topic_error', { topic, code: UNKNOWN_TOPIC });
  }

  createTopic(topic) {
    return this.#rig.call('mock_topic_error', { topic, code: 0 });
  }

  failRequests(api, codes) {
    return this.#rig.call('mock_request_errors', { api, codes });
  }
}
