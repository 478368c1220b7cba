package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class TcpHostileTest extends HostileSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
