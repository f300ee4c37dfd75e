<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:8020</value></property>
  <property><name>hadoop.tmp.dir</name><value>@DIR@/data/hdfs</value></property>
  <!-- HDFS users need no account on this system. -->
  <property><name>hadoop.security.group.mapping</name><value>org.apache.hadoop.security.NullGroupsMapping</value></property>
  <property><name>ipc.client.connect.retry.interval</name><value>300</value></property>
</configuration>
