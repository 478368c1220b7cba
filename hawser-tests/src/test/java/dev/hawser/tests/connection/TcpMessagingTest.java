package dev.hawser.tests.connection;

class TcpMessagingTest extends MessagingSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
