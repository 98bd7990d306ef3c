# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a restart is quiet, and a relay does not count as a replica
    interval: 1m
    input_series:
      - {series: 'tickfan_ready{job="tickfan",instance="a"}', values: 1x4 0 1x9 0x20}
      - {series: 'tickfan_pending_updates{job="tickfan",instance="a"}', values: 0x40}
      - {series: 'tickfan_ready{job="tickfan",instance="relay"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 6m, alertname: TickfanNoReplica, exp_alerts: []}
      - eval_time: 20m
        alertname: TickfanNoReplica
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No replica is ready to serve."}
  - name: a replica that stays away
    interval: 1m
    input_series:
      - {series: 'up{job="tickfan",instance="a"}', values: 1x4 0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: TickfanReplicaDown, exp_alerts: []}
      - eval_time: 20m
        alertname: TickfanReplicaDown
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, severity: ticket}
            exp_annotations: {summary: "a is down or not ready."}
  - name: a source is stale only once the replica has warmed up
    interval: 1m
    input_series:
      - {series: 'tickfan_ready{job="tickfan",instance="a"}', values: 0x9 1x30}
      - {series: 'tickfan_source_up{job="tickfan",instance="a",source="trades"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 9m, alertname: TickfanSourceStale, exp_alerts: []}
      - eval_time: 15m
        alertname: TickfanSourceStale
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, source: trades, severity: page}
            exp_annotations: {summary: "a gets nothing from trades."}
  - name: lag is judged against the rate
    interval: 1m
    input_series:
      - {series: 'tickfan_ready{job="tickfan",instance="a"}', values: 1x40}
      - {series: 'tickfan_ingest_messages_total{job="tickfan",instance="a",source="trades"}', values: 0+60000x40}
      - {series: 'tickfan_source_lag{job="tickfan",instance="a",source="trades"}', values: 20000x14 90000x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: TickfanSourceLagging, exp_alerts: []}
      - eval_time: 25m
        alertname: TickfanSourceLagging
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, source: trades, severity: page}
            exp_annotations: {summary: "a is far behind on trades."}
  - name: a few bad messages are ordinary
    interval: 1m
    input_series:
      - {series: 'tickfan_ingest_messages_total{job="tickfan",instance="a",source="trades"}', values: 0+6000x40}
      - {series: 'tickfan_ingest_errors_total{job="tickfan",instance="a",source="trades",reason="malformed"}', values: 0+1x19 20+600x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: TickfanIngestErrors, exp_alerts: []}
      - eval_time: 38m
        alertname: TickfanIngestErrors
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, source: trades, severity: ticket}
            exp_annotations: {summary: "Over 1% of the messages of trades have errors."}
  - name: half a core, then all of it
    interval: 1m
    input_series:
      - {series: 'tickfan_tick_duration_seconds_sum{job="tickfan",instance="a"}', values: 0+30x19 600+57x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: TickfanOverloaded, exp_alerts: []}
      - eval_time: 39m
        alertname: TickfanOverloaded
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, severity: ticket}
            exp_annotations: {summary: "a has nearly used up its core."}
  - name: a short queue after a restart is quiet
    interval: 1m
    input_series:
      - {series: 'tickfan_waiting_clients{job="tickfan",instance="a"}', values: 0 500x2 0x5 80x20}
    alert_rule_test:
      - {eval_time: 3m, alertname: TickfanClientsWaiting, exp_alerts: []}
      - eval_time: 20m
        alertname: TickfanClientsWaiting
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, severity: page}
            exp_annotations: {summary: "a is full, and clients wait in line."}
  - name: descriptors run low
    interval: 1m
    input_series:
      - {series: 'tickfan_ready{job="tickfan",instance="a"}', values: 1x40}
      - {series: 'process_max_fds{job="tickfan",instance="a"}', values: 1000x40}
      - {series: 'process_open_fds{job="tickfan",instance="a"}', values: 500x14 900x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: TickfanDescriptorsLow, exp_alerts: []}
      - eval_time: 30m
        alertname: TickfanDescriptorsLow
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, severity: ticket}
            exp_annotations: {summary: "a uses over 80% of its descriptors."}
  - name: only a failed reload counts
    interval: 1m
    input_series:
      - {series: 'tickfan_config_reloads_total{job="tickfan",instance="a",result="applied"}', values: 0+1x20}
      - {series: 'tickfan_config_reloads_total{job="tickfan",instance="a",result="failed"}', values: 0x9 1x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: TickfanReloadFailed, exp_alerts: []}
      - eval_time: 12m
        alertname: TickfanReloadFailed
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, result: failed, severity: ticket}
            exp_annotations: {summary: "a refused a new config."}
  - name: a sink that stays down
    interval: 1m
    input_series:
      - {series: 'tickfan_relay_kafka_up{job="tickfan",instance="a",relay="orders"}', values: 1x30}
      - {series: 'tickfan_relay_sink_up{job="tickfan",instance="a",relay="orders"}', values: 1 0x2 1x5 0x20}
    alert_rule_test:
      - {eval_time: 3m, alertname: TickfanRelayStopped, exp_alerts: []}
      - eval_time: 20m
        alertname: TickfanRelayStopped
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, relay: orders, severity: page}
            exp_annotations: {summary: "Relay orders has lost Kafka or its sink."}
  - name: one instance of a relay dies, and then the last
    interval: 1m
    input_series:
      - {series: 'tickfan_relay_kafka_up{job="tickfan",instance="a",relay="orders"}', values: 1x4 stale}
      - {series: 'tickfan_relay_kafka_up{job="tickfan",instance="b",relay="orders"}', values: 1x14 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: TickfanRelayGone, exp_alerts: []}
      - eval_time: 18m
        alertname: TickfanRelayGone
        exp_alerts:
          - exp_labels: {relay: orders, severity: page}
            exp_annotations: {summary: "No instance of relay orders is running."}
  - name: a new dead letter
    interval: 1m
    input_series:
      - {series: 'tickfan_relay_stuck_records{job="tickfan",instance="a",relay="orders"}', values: 0x30}
      - {series: 'tickfan_relay_dead_letters_total{job="tickfan",instance="a",relay="orders",reason="rejected"}', values: 7x9 8x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: TickfanRelayUndelivered, exp_alerts: []}
      - eval_time: 12m
        alertname: TickfanRelayUndelivered
        exp_alerts:
          - exp_labels: {job: tickfan, instance: a, relay: orders, severity: ticket}
            exp_annotations: {summary: "Relay orders has records that it cannot deliver."}
