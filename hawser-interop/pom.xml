<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.hawser</groupId>
    <artifactId>hawser-parent</artifactId>
    <version>2.0.0</version>
  </parent>

  <artifactId>hawser-interop</artifactId>
  <name>Hawser interop</name>
  <description>The wires of Ceph's RDMA messenger and of NI easyRDMA, on Hawser's engine.</description>

  <dependencies>
    <dependency>
      <groupId>dev.hawser</groupId>
      <artifactId>hawser-core</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
