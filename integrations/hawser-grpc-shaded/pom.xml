<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.hawser</groupId>
    <artifactId>hawser-parent</artifactId>
    <version>2.0.0</version>
    <relativePath>../..</relativePath>
  </parent>

  <artifactId>hawser-grpc-shaded</artifactId>
  <name>Hawser for grpc-netty-shaded</name>
  <description>Hawser's Netty transport, for the copy of Netty inside grpc-netty-shaded.</description>

  <properties>
    <relocated>${project.build.directory}/generated-relocated</relocated>
    <spotless.skip>true</spotless.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.hawser</groupId>
      <artifactId>hawser-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty-shaded</artifactId>
      <version>${grpc.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>${relocated}</sourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <compilerArgs combine.children="append">
            <!-- The frameworks' classes carry annotations whose own jars they leave out. -->
            <arg>-Xlint:-classfile</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <!-- The sources are relocated, and not the classes, so that other modules can use them before any jar is built. -->
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.2.0</version>
        <executions>
          <execution>
            <phase>generate-sources</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <delete dir="${relocated}"/>
                <copy todir="${relocated}/dev/hawser/grpc/shaded" encoding="UTF-8" preservelastmodified="true">
                  <fileset dir="../hawser-netty/src/main/java/dev/hawser/netty"/>
                  <fileset file="../hawser-frameworks/src/main/java/dev/hawser/frameworks/HawserGrpc.java"/>
                  <filterchain>
                    <replaceregex pattern="^import dev\.hawser\.netty\..*" replace=""/>
                    <replaceregex pattern="dev\.hawser\.(netty|frameworks)" replace="dev.hawser.grpc.shaded" flags="g"/>
                    <replaceregex pattern="io\.(grpc\.)?netty\." replace="io.grpc.netty.shaded.\0" flags="g"/>
                  </filterchain>
                </copy>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifestEntries>
              <Automatic-Module-Name>dev.hawser.grpc.shaded</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
