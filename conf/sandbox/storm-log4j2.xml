<?xml version="1.0" encoding="UTF-8"?>
<!-- Nimbus and the Supervisor log to standard output, which the sandbox sends to logs/NAME.log. -->
<Configuration>
  <Appenders>
    <Console name="out">
      <PatternLayout pattern="%d{HH:mm:ss.SSS} %p %c{1} %m%n"/>
    </Console>
  </Appenders>
  <Loggers>
    <Logger name="org.apache.storm.shade" level="warn"/>
    <Root level="info">
      <AppenderRef ref="out"/>
    </Root>
  </Loggers>
</Configuration>
