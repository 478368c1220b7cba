package dev.hawser.testkit.sim.rdma;

import java.util.function.Supplier;

/** What crosses the switch. A whole message travels as one packet, which uses up a sequence number for each MTU. */
sealed interface Packet {
    int PSN_MASK = 0xff_ffff;

    int psn();

    /** What a requester sends. The other packets answer these. */
    sealed interface Message extends Packet {
        int mtu();
    }

    @SuppressWarnings("ArrayRecordComponent") // Packets are never compared, and nobody writes to the bytes.
    record Send(int psn, int mtu, byte[] bytes) implements Message {}

    @SuppressWarnings("ArrayRecordComponent")
    record Write(int psn, int mtu, long address, int key, byte[] bytes) implements Message {}

    /** An RDMA READ request. {@code depth} is how many READs its sender may have outstanding. */
    record Read(int psn, int mtu, long address, int key, int length, int depth) implements Message {}

    /**
     * Answers the READ at {@code psn}, and confirms what came before it. The requester fetches the bytes only
     * on arrival.
     */
    record Response(int psn, Supplier<byte[]> bytes) implements Packet {}

    /** Confirms the message that starts at {@code psn}, and all before it except a READ. */
    record Ack(int psn) implements Packet {}

    /** Asks for everything from {@code psn} on again, because something before a later packet was lost. */
    record Gap(int psn) implements Packet {}

    record NotReady(int psn, int rnrTimer) implements Packet {}

    record Refusal(int psn, int status) implements Packet {}

    static int psnAfter(int psn, int bytes, int mtu) {
        return (psn + Math.max(1, Math.ceilDiv(bytes, mtu))) & PSN_MASK;
    }
}
