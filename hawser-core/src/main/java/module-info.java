/** Hawser: messages between JVMs over RDMA, with fallback to TCP. */
@SuppressWarnings("module") // The modules named below are built after this one.
module dev.hawser {
    requires static transitive org.jspecify;
    requires java.management;
    requires jdk.jfr;

    exports dev.hawser;
    exports dev.hawser.internal.connection to
            dev.hawser.interop;
    exports dev.hawser.internal.fabric to
            dev.hawser.testkit,
            dev.hawser.cli,
            dev.hawser.interop;
    exports dev.hawser.internal.inspect to
            dev.hawser.cli;
    exports dev.hawser.internal.handshake to
            dev.hawser.testkit,
            dev.hawser.interop;
    exports dev.hawser.internal.loop to
            dev.hawser.testkit,
            dev.hawser.interop;
    exports dev.hawser.internal.memory to
            dev.hawser.interop;
    exports dev.hawser.internal.node to
            dev.hawser.cli,
            dev.hawser.testkit,
            dev.hawser.interop;
    exports dev.hawser.internal.owner to
            dev.hawser.testkit,
            dev.hawser.interop;
    exports dev.hawser.internal.pipe to
            dev.hawser.netty;
    exports dev.hawser.internal.rdma to
            dev.hawser.interop;
    exports dev.hawser.internal.report to
            dev.hawser.interop;
    exports dev.hawser.internal.text to
            dev.hawser.testkit,
            dev.hawser.cli,
            dev.hawser.interop;
    exports dev.hawser.internal.wire to
            dev.hawser.interop;
}
