package dev.hawser.tests.netty;

import dev.hawser.tests.support.Medium;

class TcpGrpcTest extends GrpcSuite {
    TcpGrpcTest() {
        super(Medium.TCP);
    }
}
