/** A native transport for Netty, on Hawser. */
module dev.hawser.netty {
    requires transitive dev.hawser;
    requires transitive io.netty.buffer;
    requires transitive io.netty.common;
    requires transitive io.netty.transport;

    exports dev.hawser.netty;
}
