package dev.hawser.tests.connection;

class TcpHostileTest extends HostileSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
