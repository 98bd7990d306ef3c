# For a scrape job named tickfan. A `page` means that users see old data or none; a `ticket` can
# wait for the morning. operations.md says what to do about each.
groups:
  - name: tickfan
    rules:
      - alert: TickfanNoReplica
        expr: absent(tickfan_ready == 1 and on (job, instance) tickfan_pending_updates)
        for: 2m
        labels: {severity: page}
        annotations: {summary: No replica is ready to serve.}
      - alert: TickfanReplicaDown
        expr: up{job="tickfan"} == 0 or tickfan_ready == 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} is down or not ready."}
      - alert: TickfanSourceStale
        expr: tickfan_source_up == 0 and on (job, instance) tickfan_ready == 1
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} gets nothing from {{ $labels.source }}."}
      # More than 30 seconds' worth of messages behind.
      - alert: TickfanSourceLagging
        expr: >-
          tickfan_source_lag > 1000 + 30 * rate(tickfan_ingest_messages_total[5m])
          and on (job, instance) tickfan_ready == 1
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is far behind on {{ $labels.source }}."}
      - alert: TickfanIngestErrors
        expr: >-
          sum without (reason) (rate(tickfan_ingest_errors_total[5m]))
          > 0.01 * rate(tickfan_ingest_messages_total[5m])
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Over 1% of the messages of {{ $labels.source }} have errors."}
      # By time spent in ticks, since update age also follows the pace that clients ask for.
      - alert: TickfanOverloaded
        expr: rate(tickfan_tick_duration_seconds_sum[5m]) > 0.85
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} has nearly used up its core."}
      - alert: TickfanClientsWaiting
        expr: tickfan_waiting_clients > 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is full, and clients wait in line."}
      - alert: TickfanDescriptorsLow
        expr: process_open_fds / process_max_fds > 0.8 and on (job, instance) tickfan_ready
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} uses over 80% of its descriptors."}
      - alert: TickfanReloadFailed
        expr: increase(tickfan_config_reloads_total{result="failed"}[15m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} refused a new config."}
      - alert: TickfanRelayStopped
        expr: tickfan_relay_sink_up == 0 or tickfan_relay_kafka_up == 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Relay {{ $labels.relay }} has lost Kafka or its sink."}
      # A relay that has died exports nothing, and its replicas may see only a quiet channel.
      - alert: TickfanRelayGone
        expr: >-
          max by (relay) (max_over_time(tickfan_relay_kafka_up[1h]))
          unless on (relay) tickfan_relay_kafka_up
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No instance of relay {{ $labels.relay }} is running."}
      - alert: TickfanRelayUndelivered
        expr: >-
          tickfan_relay_stuck_records > 0
          or sum without (reason) (increase(tickfan_relay_dead_letters_total[15m])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Relay {{ $labels.relay }} has records that it cannot deliver."}
