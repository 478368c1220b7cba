/** Hawser: messages between JVMs over RDMA, with fallback to TCP. */
@SuppressWarnings("module") // The modules named below are built after this one.
module dev.hawser {
    requires static transitive org.jspecify;
    requires java.management;
    requires jdk.jfr;

    exports dev.hawser;
    exports dev.hawser.spi.eventloop to
            dev.hawser.netty,
            dev.hawser.grpc.shaded;
    exports dev.hawser.spi.verbs to
            dev.hawser.interop;

    // The simulator is a fabric and drives loops, and the command line looks at the real fabric.
    exports dev.hawser.internal.fabric to
            dev.hawser.testkit,
            dev.hawser.cli;
    exports dev.hawser.internal.inspect to
            dev.hawser.cli;
    exports dev.hawser.internal.loop to
            dev.hawser.testkit;
    exports dev.hawser.internal.node to
            dev.hawser.testkit,
            dev.hawser.cli;
    exports dev.hawser.internal.owner to
            dev.hawser.testkit;
    exports dev.hawser.internal.tls to
            dev.hawser.cli;
    exports dev.hawser.internal.text to
            dev.hawser.testkit,
            dev.hawser.cli;
}
