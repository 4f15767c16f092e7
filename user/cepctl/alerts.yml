# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Example Prometheus alerts, for the metrics of "cepctl stats --prometheus" and
# "cepctl stats --peers --prometheus". Adjust the thresholds to the site.
groups:
  - name: ib-cep
    rules:
      - alert: RdmaConnectsUnanswered
        expr: increase(ib_cep_timeouts_total{message=~"REQ|REP"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Connects on {{ $labels.device }} go unanswered; run cepctl doctor"

      - alert: RdmaPeerLosesMessages
        expr: >-
          rate(ib_cep_peer_resent_total[10m]) / rate(ib_cep_peer_sent_total[10m]) > 0.1
          and increase(ib_cep_peer_sent_total[10m]) > 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Over a tenth of the messages to {{ $labels.peer }} are sent again"

      - alert: RdmaPeerDied
        expr: time() - ib_cep_last_failure_timestamp_seconds{cause=~"PEER_DEAD|PEER_RESTARTED"} < 600
        labels:
          severity: warning
        annotations:
          summary: "Keepalive has ended connections; run cepctl history"

      - alert: RdmaHostMisconfigured
        expr: >-
          time() - ib_cep_last_failure_timestamp_seconds{cause=~"NEIGHBOURS_FULL|MTU|SERVICE_TAKEN"}
          < 600
        labels:
          severity: critical
        annotations:
          summary: "Connects fail with {{ $labels.cause }}; run cepctl doctor"

      - alert: RdmaRequestsDropped
        expr: increase(ib_cep_dropped_total{cause=~"no_room|no_route|send_failed"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} drops messages: {{ $labels.cause }}"

      - alert: RdmaSubnetAdministratorSilent
        expr: ib_cep_sa_silent_seconds > 10 and ib_cep_paths_awaited > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The subnet administrator does not answer {{ $labels.device }}"
