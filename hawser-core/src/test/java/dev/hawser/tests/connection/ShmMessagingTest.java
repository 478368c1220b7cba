package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class ShmMessagingTest extends MessagingSuite {
    @Override
    Medium medium() {
        return Medium.SHM;
    }
}
