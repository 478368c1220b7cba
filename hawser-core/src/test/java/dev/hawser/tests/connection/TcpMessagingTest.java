package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class TcpMessagingTest extends MessagingSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
