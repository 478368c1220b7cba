package dev.hawser.tests.netty;

import dev.hawser.tests.support.Medium;

class ShmChannelTest extends ChannelSuite {
    ShmChannelTest() {
        super(Medium.SHM);
    }
}
