package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class TcpClosingTest extends ClosingSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
