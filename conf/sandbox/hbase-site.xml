<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- Master, region server and a ZooKeeper in one JVM, on local files so as not to wait for HDFS. -->
  <property><name>hbase.cluster.distributed</name><value>false</value></property>
  <property><name>hbase.rootdir</name><value>file://@DIR@/data/hbase</value></property>
  <property><name>hbase.tmp.dir</name><value>@DIR@/tmp/hbase</value></property>
  <property><name>fs.defaultFS</name><value>file:///</value></property>
  <property><name>hbase.unsafe.stream.capability.enforce</name><value>false</value></property>
  <property><name>hbase.wal.provider</name><value>filesystem</value></property>
  <!-- The default local file system buffers the write-ahead log, which kill -9 would then lose. -->
  <property><name>fs.file.impl</name><value>org.apache.hadoop.fs.RawLocalFileSystem</value></property>

  <property><name>hbase.zookeeper.quorum</name><value>127.0.0.1</value></property>
  <property><name>hbase.zookeeper.property.clientPort</name><value>2182</value></property>
  <property><name>hbase.zookeeper.property.dataDir</name><value>@DIR@/data/hbase-zookeeper</value></property>
  <property><name>zookeeper.session.timeout.localHBaseCluster</name><value>120000</value></property>
  <property><name>hbase.master.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.client.bootstrap.servers</name><value>127.0.0.1:16020</value></property>
  <property><name>hbase.master.info.port</name><value>-1</value></property>
  <property><name>hbase.regionserver.info.port</name><value>-1</value></property>

  <property><name>hbase.regionserver.thrift.ipaddress</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.thrift.port</name><value>9090</value></property>
  <property><name>hbase.thrift.info.port</name><value>-1</value></property>
  <!-- Each open connection holds a thread, and beyond this number they queue. -->
  <property><name>hbase.thrift.minWorkerThreads</name><value>200</value></property>

  <!-- So that a benchmark can empty a table's cache by disabling it. -->
  <property><name>hbase.rs.evictblocksonclose</name><value>true</value></property>

  <!-- Start, and create tables, without waiting. -->
  <property><name>hbase.master.wait.on.regionservers.mintostart</name><value>1</value></property>
  <property><name>hbase.master.wait.on.regionservers.maxtostart</name><value>1</value></property>
  <property><name>hbase.procedure.remote.dispatcher.delay.msec</name><value>10</value></property>
  <property><name>hbase.client.pause</name><value>30</value></property>
  <property><name>hbase.regionserver.handler.count</name><value>10</value></property>
</configuration>
