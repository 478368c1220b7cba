package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class TcpServingTest extends ServingSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
