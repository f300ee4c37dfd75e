# Values for the Prometheus Adapter's chart, which give the scalers of the workers and the pool their metrics.
rules:
  external:
    - seriesQuery: '{__name__=~"facestream_jobs_(waiting|running)", namespace!=""}'
      resources:
        overrides:
          namespace: {resource: namespace}
      metricsQuery: max by (site) (<<.Series>>{<<.LabelMatchers>>})
  custom:
    - seriesQuery: nv_inference_pending_request_count{job="facestream-pool"}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {as: facestream_pool_calls_waiting}
      metricsQuery: sum by (<<.GroupBy>>) (avg_over_time(<<.Series>>{<<.LabelMatchers>>}[5m]))
