"""The store for a cluster: records in HBase, crops in HDFS."""
