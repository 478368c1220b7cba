package dev.hawser.tests.netty;

import dev.hawser.tests.connection.Medium;

class TcpNettySuiteTest extends NettySuite {
    TcpNettySuiteTest() {
        super(Medium.TCP);
    }
}
