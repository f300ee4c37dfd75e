# For `promtool test rules`. In each case the site `ill` has the fault, and `well` comes near it.
rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: A console that fails or is gone, but not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="facestream", site="ill"}', values: 1 0x30}
      - {series: 'up{job="facestream", site="gone"}', values: 1 stale}
      - {series: 'up{job="facestream", site="well", instance="old"}', values: 1x7 0 stale}
      - {series: 'up{job="facestream", site="well", instance="new"}', values: _x10 1x20}
      - {series: 'up{job="another", site="other"}', values: 0x30}
    promql_expr_test:
      - expr: &firing count by (alertname, site) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: &consoles
          - {labels: '{alertname="FacestreamConsoleDown", site="ill"}', value: 1}
          - {labels: '{alertname="FacestreamConsoleDown", site="gone"}', value: 1}
      - {expr: *firing, eval_time: 25m, exp_samples: *consoles}

  - name: A camera that stays down, but not one that reboots
    interval: 1m
    input_series:
      - {series: 'facestream_camera_up{site="ill", camera="gate-a"}', values: 0x10}
      - {series: 'facestream_camera_up{site="ill", camera="gate-b"}', values: 1x10}
      - {series: 'facestream_camera_up{site="well", camera="gate-a"}', values: 1x6 0x3}
    alert_rule_test:
      - alertname: FacestreamCameraDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, site: ill, camera: gate-a}
            exp_annotations:
              summary: "ill: the camera gate-a is not live."
              description: Its travellers are being missed, or counted late. The page Cameras gives the cause.

  - name: Shedding that goes on, but not a burst or a new count
    interval: 1m
    input_series:
      - {series: 'facestream_camera_frames_shed{site="ill", camera="gate-a"}', values: 0+50x20}
      - {series: 'facestream_camera_frames_shed{site="well", camera="gate-a"}', values: 0 900x12 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="FacestreamFramesShed", site="ill"}', value: 1}]

  - name: Frames that were just lost, but not an old loss
    interval: 1m
    input_series:
      - {series: 'facestream_frames_lost{site="ill"}', values: 0x5 40x10}
      - {series: 'facestream_frames_lost{site="well"}', values: 40x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="FacestreamFramesLost", site="ill"}', value: 1}]

  - name: A writer that is behind, but not one that is catching up
    interval: 1m
    input_series:
      - {series: 'facestream_writer_lag_seconds{site="ill"}', values: 45x20}
      - {series: 'facestream_writer_lag_seconds{site="well"}', values: 25x20}
      - {series: 'facestream_frames_waiting{site="ill"}', values: 2000+500x20}
      - {series: 'facestream_frames_waiting{site="well"}', values: 90000-500x20}
      - {series: 'facestream_requests_waiting{site="ill"}', values: 1x20}
      - {series: 'facestream_requests_waiting{site="well"}', values: 0x12 1x2 0x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="FacestreamWriterBehind", site="ill"}', value: 1}
          - {labels: '{alertname="FacestreamFramesPilingUp", site="ill"}', value: 1}
          - {labels: '{alertname="FacestreamRequestsWaiting", site="ill"}', value: 1}

  - name: A disk that fills
    interval: 1m
    input_series:
      - {series: 'facestream_disk_free_bytes{site="ill"}', values: 10x19 4x10}
      - {series: 'facestream_disk_size_bytes{site="ill"}', values: 100x30}
      - {series: 'facestream_disk_free_bytes{site="well"}', values: 16x30}
      - {series: 'facestream_disk_size_bytes{site="well"}', values: 100x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 18m
        exp_samples: [{labels: '{alertname="FacestreamDiskFilling", site="ill"}', value: 1}]
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="FacestreamDiskFilling", site="ill"}', value: 1}
          - {labels: '{alertname="FacestreamDiskNearlyFull", site="ill"}', value: 1}

  - name: A backup that fails or has never succeeded, but not a slow one
    interval: 4m
    input_series:
      - {series: 'kube_cronjob_status_last_schedule_time{namespace="ill", cronjob="facestream-backup"}', values: 200x120}
      - {series: 'kube_cronjob_status_last_successful_time{namespace="ill", cronjob="facestream-backup"}', values: 100x120}
      - {series: 'kube_cronjob_status_last_schedule_time{namespace="new", cronjob="facestream-backup"}', values: 200x120}
      - {series: 'kube_cronjob_status_last_schedule_time{namespace="well", cronjob="facestream-backup"}', values: 200x120}
      - {series: 'kube_cronjob_status_last_successful_time{namespace="well", cronjob="facestream-backup"}', values: 100x85 300x35}
    promql_expr_test:
      - {expr: &backups 'count by (alertname, namespace) (ALERTS{alertstate="firing"})', eval_time: 5h, exp_samples: []}
      - expr: *backups
        eval_time: 7h30m
        exp_samples:
          - {labels: '{alertname="FacestreamBackupFailing", namespace="ill"}', value: 1}
          - {labels: '{alertname="FacestreamBackupFailing", namespace="new"}', value: 1}

  - name: An error rate that drifts
    interval: 1m
    input_series:
      - {series: 'facestream_false_match_ratio{site="ill"}', values: 1.6x20}
      - {series: 'facestream_false_match_ratio{site="well"}', values: 1.5x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="FacestreamErrorRateDrifting", site="ill"}', value: 1}]

  - name: A quota of storage, but not all of a site's cameras or jobs in use, nor storage with no quota
    interval: 1m
    input_series:
      - {series: 'facestream_usage{site="ill", resource="storage"}', values: 500x20}
      - {series: 'facestream_quota{site="ill", resource="storage"}', values: 500x20}
      - {series: 'facestream_usage{site="well", resource="storage"}', values: 900x20}
      - {series: 'facestream_usage{site="well", resource="cameras"}', values: 4x20}
      - {series: 'facestream_quota{site="well", resource="cameras"}', values: 4x20}
      - {series: 'facestream_usage{site="well", resource="jobs"}', values: 2x20}
      - {series: 'facestream_quota{site="well", resource="jobs"}', values: 2x20}
      - {series: 'facestream_usage{site="well", resource="listings"}', values: 0x20}
      - {series: 'facestream_quota{site="well", resource="listings"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FacestreamQuotaReached", site="ill"}', value: 1}
          - {labels: '{alertname="FacestreamQuotaNear", site="ill"}', value: 1}
