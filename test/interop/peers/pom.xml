<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names the library to fetch: ../build-java.js sets its version, and compiles with javac. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>baton</groupId>
  <artifactId>interop-peer</artifactId>
  <version>0</version>

  <dependencies>
    <dependency>
      <groupId>org.redisson</groupId>
      <artifactId>redisson</artifactId>
      <version>${redisson.version}</version>
    </dependency>
  </dependencies>
</project>
