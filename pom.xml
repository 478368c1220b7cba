<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.hawser</groupId>
  <artifactId>hawser-parent</artifactId>
  <version>2.0.0</version>
  <packaging>pom</packaging>

  <name>Hawser</name>
  <description>The RDMA transport for the JVM, with fallback to TCP.</description>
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

  <modules>
    <module>bom</module>
    <module>hawser-core</module>
    <module>hawser-testkit</module>
    <module>hawser-cli</module>
    <module>integrations/hawser-netty</module>
    <module>integrations/hawser-interop</module>
    <module>integrations/hawser-etcd</module>
    <module>integrations/hawser-micrometer</module>
    <module>integrations/hawser-frameworks</module>
    <module>integrations/hawser-grpc-shaded</module>
    <module>integrations/hawser-spring-boot-starter</module>
    <module>integrations/hawser-spark</module>
    <module>examples</module>
    <module>examples/frameworks</module>
    <module>examples/spark</module>
    <module>benchmarks</module>
    <module>benchmarks/spark</module>
    <module>tests</module>
  </modules>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-12-25T00:00:00Z</project.build.outputTimestamp>
    <junit.version>5.14.4</junit.version>
    <netty.version>4.2.21.Final</netty.version>
    <gson.version>2.13.2</gson.version>
    <jqwik.version>1.9.3</jqwik.version>
    <grpc.version>1.85.1</grpc.version>
    <arrow.version>20.0.0</arrow.version>
    <reactor-netty.version>1.4.1</reactor-netty.version>
    <spring-boot.version>4.2.1</spring-boot.version>
    <vertx.version>5.2.5</vertx.version>
    <spark.version>4.3.0</spark.version>
    <errorprone>-Xplugin:ErrorProne -XepExcludedPaths:.*/target/generated-.*</errorprone>
    <nullaway>-Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.hawser -XepOpt:NullAway:JSpecifyMode=true</nullaway>
    <!-- Tests tagged "rdma" need a device: ./check runs them in the guest. -->
    <excludedGroups>rdma</excludedGroups>
    <skipTests>false</skipTests>
    <!-- Some tests run again on the portable fabric, or on another Netty. -Dvariants.skip leaves those runs out. -->
    <variants.skip>${skipTests}</variants.skip>
    <!-- C2 and deep stack traces took most of the tests' time. -Dtest.economy= brings both back. -->
    <test.economy>-XX:TieredStopAtLevel=1 -XX:MaxJavaStackTraceDepth=32</test.economy>
    <!-- With a hosts file the JDK asks no DNS server, whatever name an outside suite looks up. -->
    <test.flags>-XX:+UseSerialGC --enable-native-access=ALL-UNNAMED -Djdk.net.hosts.file=/etc/hosts ${test.economy}</test.flags>
    <test-jar.phase>none</test-jar.phase>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>${junit.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>io.netty</groupId>
        <artifactId>netty-bom</artifactId>
        <version>${netty.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.7</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <executions>
            <execution>
              <id>default-testCompile</id>
              <configuration>
                <useModulePath>false</useModulePath>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <useModulePath>false</useModulePath>
            <argLine>${test.flags}</argLine>
            <trimStackTrace>false</trimStackTrace>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
          <executions>
            <execution>
              <!-- A module whose tests other modules use sets this phase. A release skips it, with all tests. -->
              <id>tests-for-other-modules</id>
              <phase>${test-jar.phase}</phase>
              <goals>
                <goal>test-jar</goal>
              </goals>
              <configuration>
                <outputDirectory>${project.build.directory}/test-jar</outputDirectory>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-deploy-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <java>
            <palantirJavaFormat>
              <version>2.103.0</version>
            </palantirJavaFormat>
          </java>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- The linters, which ./check turns on. NullAway reads the source alone, not the tests. -->
      <id>lint</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <showWarnings>true</showWarnings>
              <compilerArgs>
                <arg>-Xlint:all</arg>
                <arg>-Werror</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.42.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.14.4</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone} ${nullaway}</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone} -Xep:NullAway:OFF -XepOpt:NullAway:AnnotatedPackages=dev.hawser</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <!-- Source and Javadoc jars, and the command line's archive. -->
      <id>release</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-source-plugin</artifactId>
            <version>3.4.0</version>
            <executions>
              <execution>
                <goals>
                  <goal>jar-no-fork</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.12.0</version>
            <configuration>
              <doclint>all,-missing</doclint>
              <excludePackageNames>dev.hawser.internal.*:dev.hawser.spi.*:dev.hawser.interop.common:dev.hawser.testkit.sim:dev.hawser.testkit.sim.*</excludePackageNames>
              <notimestamp>true</notimestamp>
              <detectOfflineLinks>false</detectOfflineLinks>
              <quiet>true</quiet>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>jar</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <!-- For tools/check-api. -->
      <id>japicmp</id>
      <dependencies>
        <dependency>
          <groupId>com.github.siom79.japicmp</groupId>
          <artifactId>japicmp</artifactId>
          <version>0.27.0</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
