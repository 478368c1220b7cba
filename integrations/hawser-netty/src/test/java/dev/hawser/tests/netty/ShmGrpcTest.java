package dev.hawser.tests.netty;

import dev.hawser.tests.support.Medium;

class ShmGrpcTest extends GrpcSuite {
    ShmGrpcTest() {
        super(Medium.SHM);
    }
}
