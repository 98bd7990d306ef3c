// A brokerage on Redis, and tokens for its users.
import { startRedis, startTickfan } from '../../support/index.js';
import { SECRET, signToken } from '../../support/tokens.js';

export { inSeconds, SECRET as secret, signToken as sign } from '../../support/tokens.js';

/** Request options for a user. */
export async function as(sub, claims = {}) {
  return { token: await signToken({ sub, ...claims }) };
}

export function streamConfig(redis, name, { stream = '', source = '' } = {}) {
  return `
    [stream ${name}]
    ${stream}
    [source ${name}]
    stream = ${name}
    redis = ${redis.url}
    channels = ${name}
    format = json
    ${source}
  `;
}

const owned = 'owner = user\nremove_when = sold\n';

/** `server` and `auth` are more lines for those sections; `portfolio` for that source. */
export async function startBrokerage(t, { server = '', auth = `secret = ${SECRET}`, portfolio = '', files } = {}) {
  const redis = await startRedis(t);
  const config = (serverLines = server) =>
    [
      `[server]\ninterval = 10ms\n${serverLines}\n[auth]\n${auth}`,
      streamConfig(redis, 'prices'),
      streamConfig(redis, 'depth', { stream: 'access = token' }),
      streamConfig(redis, 'portfolio', { stream: 'access = owner', source: owned + portfolio }),
      streamConfig(redis, 'accounts', { stream: 'access = owner\nowner_claim = accounts', source: owned }),
      streamConfig(redis, 'orders', { stream: 'kind = log\naccess = owner', source: 'owner = user' }),
      streamConfig(redis, 'news', { stream: 'kind = log' }),
    ].join('\n');
  const daemon = await startTickfan(t, config(), { files });
  await redis.waitForSubscribers('news', 1);
  const publish = (channel, ...records) => redis.publish(channel, JSON.stringify(records));
  return { daemon, redis, publish, config };
}

/** The data frames in a poll's answer. */
export const polled = ({ json }) => json.events.filter(({ event }) => event === 'message').map(({ data }) => data);
