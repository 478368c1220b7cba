package dev.hawser.tests.connection;

class TcpPeerTest extends PeerSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
