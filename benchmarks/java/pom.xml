<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names the libraries to fetch: ../java.js compiles src with javac. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>baton</groupId>
  <artifactId>redisson-contender</artifactId>
  <version>0</version>

  <dependencies>
    <dependency>
      <groupId>org.redisson</groupId>
      <artifactId>redisson</artifactId>
      <version>4.8.0</version>
    </dependency>
  </dependencies>
</project>
