<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <!-- It has no parent, whose versions of Netty and JUnit it would force on its users. -->
  <groupId>dev.hawser</groupId>
  <artifactId>hawser-bom</artifactId>
  <version>2.0.0</version>
  <packaging>pom</packaging>

  <name>Hawser BOM</name>
  <description>The versions of Hawser's libraries.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0.txt</url>
    </license>
  </licenses>
  <developers>
    <developer>
      <name>The Hawser project</name>
    </developer>
  </developers>

  <properties>
    <spotless.skip>true</spotless.skip>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-netty</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-interop</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-etcd</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-micrometer</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-frameworks</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-grpc-shaded</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-spring-boot-starter</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-testkit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.hawser</groupId>
        <artifactId>hawser-spark</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-install-plugin</artifactId>
        <version>3.2.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-deploy-plugin</artifactId>
        <version>3.1.4</version>
      </plugin>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
    </plugins>
  </build>
</project>
