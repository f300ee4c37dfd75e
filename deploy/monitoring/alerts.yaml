# Prometheus's rules. They expect each console under the job `facestream`, with its site in the label `site`.
groups:
  - name: facestream
    rules:
      - alert: FacestreamConsoleDown
        # A pod that is gone has no `up` at all, so this asks which sites had one in the last day.
        expr: |
          count by (site) (last_over_time(up{job="facestream"}[1d]))
            unless max by (site) (up{job="facestream"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }}: the console gives no metrics."
          description: No other alert of this site can fire, and on SQLite nothing may be counting. Check the console's log, and Prometheus's token.

      - alert: FacestreamCameraDown
        expr: min by (site, camera) (facestream_camera_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }}: the camera {{ $labels.camera }} is not live."
          description: Its travellers are being missed, or counted late. The page Cameras gives the cause.

      - alert: FacestreamFramesShed
        # The number starts afresh with each count, as a counter does.
        expr: sum by (site) (increase(facestream_camera_frames_shed[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.site }}: frames are being shed."
          description: Brief faces are being missed. Add cores, narrow the regions, or check the inference pool.

      - alert: FacestreamFramesLost
        expr: max by (site) (delta(facestream_frames_lost[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }}: frames expired in Kafka unread."
          description: They cannot be counted any more. Check the topology in Storm's UI.

      - alert: FacestreamWriterBehind
        expr: max by (site) (facestream_writer_lag_seconds) > 30
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }}: sightings are stored {{ $value | humanizeDuration }} after their capture."
          description: Alerts and flags come that late too. Check the load, the store's disk and the cameras' clocks.

      - alert: FacestreamFramesPilingUp
        expr: max by (site) (facestream_frames_waiting > 1000 and delta(facestream_frames_waiting[10m]) > 0)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }}: frames come faster than the topology stores them."
          description: They wait in Kafka until they expire. Check that the topology is running, and has enough workers.

      - alert: FacestreamRequestsWaiting
        expr: max by (site) (facestream_requests_waiting) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.site }}: the writer is not serving officers' changes."
          description: Marks, merges and erasures wait until it does. Check the count's log.

      - alert: FacestreamDiskFilling
        expr: min by (site) (facestream_disk_free_bytes / facestream_disk_size_bytes) < 0.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.site }}: {{ $value | humanizePercentage }} of the disk is free."
          description: Enlarge the volume, or delete jobs.

      - alert: FacestreamDiskNearlyFull
        expr: min by (site) (facestream_disk_free_bytes / facestream_disk_size_bytes) < 0.05
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }}: {{ $value | humanizePercentage }} of the disk is free."
          description: A count stops on a full disk. Enlarge the volume now.

      - alert: FacestreamBackupFailing
        # From kube-state-metrics, which gives no time of success before the first. It waits out backup.deadlineHours.
        expr: |
          max by (namespace) (kube_cronjob_status_last_schedule_time{cronjob="facestream-backup"})
            unless max by (namespace) (kube_cronjob_status_last_successful_time{cronjob="facestream-backup"})
              >= max by (namespace) (kube_cronjob_status_last_schedule_time{cronjob="facestream-backup"})
        for: 7h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}: the scheduled backup has not succeeded."
          description: The old copies stay, with their faces. Check the log of the last pod of facestream-backup, and the room on its volume.

      - alert: FacestreamErrorRateDrifting
        expr: max by (site) (facestream_false_match_ratio) >= 1.6
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.site }}: strangers matched {{ $value | humanize }} times as often as promised."
          description: The site tightens its matching by itself. Check recent flags against their pictures, and run 'facestream doctor'.

      - alert: FacestreamQuotaReached
        # Jobs at their quota only wait their turn, and a site may well use every camera and listing that it has.
        expr: |
          max by (site, resource) (facestream_usage{resource="storage"})
            >= max by (site, resource) (facestream_quota)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }}: the quota of storage is reached."
          description: The site keeps what it has, and takes no more. Raise the quota with 'facestream site quota'.

      - alert: FacestreamQuotaNear
        expr: |
          max by (site, resource) (facestream_usage{resource=~"storage|listings"})
            / max by (site, resource) (facestream_quota > 0) >= 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.site }}: {{ $value | humanizePercentage }} of the quota of {{ $labels.resource }} is used."
          description: Raise it with 'facestream site quota' before it is reached.
