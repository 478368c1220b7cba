package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class ShmRemoteMemoryTest extends RemoteMemorySuite {
    @Override
    Medium medium() {
        return Medium.SHM;
    }
}
