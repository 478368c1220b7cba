package dev.hawser.tests.connection;

class TcpAdmissionTest extends AdmissionSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
