package dev.hawser.tests.connection;

class TcpClosingTest extends ClosingSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
