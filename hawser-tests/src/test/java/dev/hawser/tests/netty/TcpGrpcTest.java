package dev.hawser.tests.netty;

import dev.hawser.tests.connection.Medium;

class TcpGrpcTest extends GrpcSuite {
    TcpGrpcTest() {
        super(Medium.TCP);
    }
}
