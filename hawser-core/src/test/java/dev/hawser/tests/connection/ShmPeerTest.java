package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class ShmPeerTest extends PeerSuite {
    @Override
    Medium medium() {
        return Medium.SHM;
    }
}
