package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class TcpAdmissionTest extends AdmissionSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
