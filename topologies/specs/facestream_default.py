from facestream.storm.topology import counting_topology

Count = counting_topology()
