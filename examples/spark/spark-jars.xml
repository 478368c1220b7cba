<?xml version="1.0" encoding="UTF-8"?>
<!-- What tools/find-spark installs. It has no parent, so that Spark gets its own versions of Netty and the rest. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.hawser</groupId>
  <artifactId>spark-jars</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <version>${spark.version}</version>
    </dependency>
  </dependencies>
</project>
