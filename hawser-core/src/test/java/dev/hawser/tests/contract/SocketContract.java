package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

/** TCP. */
public abstract class SocketContract extends Contract {
    @Test
    void bothEndsAgreeOnTheAddresses() throws Exception {
        ListeningSocket listener = listen();
        Sockets pair = connect(listener);

        assertThat(listener.localAddress().getPort()).isPositive();
        assertThat(pair.client().remoteAddress())
                .isEqualTo(listener.localAddress())
                .isEqualTo(pair.server().localAddress());
        assertThat(pair.server().remoteAddress()).isEqualTo(pair.client().localAddress());
        assertThat(pair.client().localAddress().getAddress())
                .isEqualTo(bed.client().address());
    }

    @Test
    void acceptAndReadDoNotWait() throws Exception {
        ListeningSocket listener = listen();
        Sockets pair = connect(listener);

        assertThat(listener.accept()).isNull();
        assertThat(pair.server().read(memory(server, 64), 0, 64)).isZero();
    }

    @Test
    void aFullSocketTakesNothingThenDeliversEverythingInOrder() throws Exception {
        Sockets pair = connect();
        int size = 1 << 16;
        MemorySegment out = memory(client, size);
        MemorySegment in = memory(server, size);
        fill(out, 1);
        long total = 0;
        for (int count = 1; count > 0; total += count) {
            int offset = (int) (total % size);
            count = pair.client().write(out, offset, size - offset);
        }
        long written = total;

        long[] read = {0};
        await("all that was written", () -> {
            for (int count = 1; count > 0; read[0] += count) {
                int offset = (int) (read[0] % size);
                count = pair.server().read(in, offset, size - offset);
                assertThat(in.asSlice(offset, count).mismatch(out.asSlice(offset, count)))
                        .isEqualTo(-1);
            }
            return read[0] == written;
        });
        awaitReady(client, pair.client(), Poller.WRITABLE);
        assertThat(written).isPositive();
    }

    @Test
    void belowItsLowWaterMarkASocketIsQuietButCanBeRead() throws Exception {
        Sockets pair = connect();
        MemorySegment in = memory(server, 64);
        pair.server().setLowWaterMark(32);
        assertThat(pair.client().write(memory(client, 64), 0, 16)).isEqualTo(16);
        await("the first byte", () -> pair.server().read(in, 0, 1) == 1);

        assertThat(readiness(server, pair.server(), Poller.READABLE)).isZero();
        pair.server().setLowWaterMark(1);
        awaitReady(server, pair.server(), Poller.READABLE);
    }

    @Test
    void aShutdownEndsOneDirectionAndAResetFailsThePeer() throws Exception {
        Sockets pair = connect();
        MemorySegment in = memory(server, 64);
        pair.client().keepAlive();
        pair.client().shutdownOutput();
        awaitReady(server, pair.server(), Poller.READABLE);
        assertThat(pair.server().read(in, 0, 64)).isEqualTo(-1);

        assertThat(pair.server().write(in, 0, 1)).isOne();
        MemorySegment back = memory(client, 64);
        awaitReady(client, pair.client(), Poller.READABLE);
        assertThat(pair.client().read(back, 0, 64)).isOne();
        pair.server().resetOnClose();
        pair.server().close();
        awaitReady(client, pair.client(), Poller.READABLE);
        assertFails(() -> pair.client().read(back, 0, 64), Errno.ECONNRESET);
    }

    @Test
    void aGatheredWriteJoinsItsTwoRanges() throws Exception {
        Sockets pair = connect();
        MemorySegment head = memory(client, 64);
        MemorySegment body = memory(client, 64);
        MemorySegment in = memory(server, 64);
        head.setString(0, "..haw..");
        body.setString(0, "....ser");
        int[] moved = {0, 0};

        await("six bytes", () -> {
            int ofHead = Math.min(moved[0], 3);
            int ofBody = moved[0] - ofHead;
            if (moved[0] < 6) {
                moved[0] += pair.client().write(head, 2 + ofHead, 3 - ofHead, body, 4 + ofBody, 3 - ofBody);
            }
            moved[1] += pair.server().read(in, 10 + moved[1], 20);
            return moved[1] == 6;
        });

        assertThat(in.getString(10)).isEqualTo("hawser");
    }

    @Test
    void theStreamEndsAfterItsLastByte() throws Exception {
        Sockets pair = connect();
        MemorySegment out = memory(client, 64);
        MemorySegment in = memory(server, 64);
        await("the write", () -> pair.client().write(out, 0, 1) == 1);
        pair.client().close();

        await("the byte", () -> pair.server().read(in, 0, 64) == 1);
        await("the end", () -> pair.server().read(in, 0, 64) == -1);
        assertThat(readiness(server, pair.server(), Poller.READABLE)).isEqualTo(Poller.READABLE);
    }

    @Test
    void writingToAClosedPeerFails() throws Exception {
        Sockets pair = connect();
        MemorySegment out = memory(client, 64);
        pair.server().close();

        assertFails(() -> await("a failure", () -> pair.client().write(out, 0, 1) < 0), Errno.EPIPE, Errno.ECONNRESET);
        assertFails(() -> pair.client().write(out, 0, 1, out, 1, 1), Errno.EPIPE, Errno.ECONNRESET);
    }

    @Test
    void aResetIsAnErrorAndNotTheEndOfTheStream() throws Exception {
        Sockets pair = connect();
        MemorySegment buffer = memory(client, 64);
        await("the write", () -> pair.client().write(buffer, 0, 1) == 1);
        awaitReady(server, pair.server(), Poller.READABLE);
        pair.server().close(); // With a byte unread.

        assertFails(() -> await("the reset", () -> pair.client().read(buffer, 0, 1) != 0), Errno.ECONNRESET);
    }

    @Test
    void aClosedPortRefuses() throws Exception {
        ListeningSocket listener = listen();
        InetSocketAddress address = listener.localAddress();
        listener.close();

        assertFails(
                () -> {
                    StreamSocket socket = own(client.connect(address, null));
                    awaitReady(client, socket, Poller.WRITABLE);
                    socket.finishConnect();
                },
                Errno.ECONNREFUSED);
    }

    @Test
    void aPortIsTakenWhileListeningAndFreeAtOnceAfterwards() throws Exception {
        ListeningSocket listener = listen();
        InetSocketAddress address = listener.localAddress();
        Sockets pair = connect(listener);
        assertFails(() -> server.listen(address, 1), Errno.EADDRINUSE);

        // Closing first leaves the server's end in TIME_WAIT.
        pair.server().close();
        pair.client().close();
        listener.close();

        assertThat(own(server.listen(address, 1)).localAddress()).isEqualTo(address);
    }

    @Test
    void anotherHostsAddressCannotBeBound() throws Exception {
        InetAddress foreign = InetAddress.ofLiteral("203.0.113.77");
        InetSocketAddress listening = listen().localAddress();

        assertFails(() -> own(server.listen(new InetSocketAddress(foreign, 0), 1)), Errno.EADDRNOTAVAIL);
        assertFails(
                () -> own(client.connect(listening, new InetSocketAddress(foreign, 0))),
                Errno.EADDRNOTAVAIL,
                Errno.EAFNOSUPPORT);
    }

    @Test
    void theIpv6WildcardAcceptsTheHostsAddressAndReportsItUnmapped() throws Exception {
        ListeningSocket listener = own(server.listen(new InetSocketAddress(InetAddress.ofLiteral("::"), 0), 1));
        InetSocketAddress target = new InetSocketAddress(
                bed.server().address(), listener.localAddress().getPort());
        own(client.connect(target, new InetSocketAddress(bed.client().address(), 0)));
        awaitReady(server, listener, Poller.READABLE);
        StreamSocket accepted = own(listener.accept());

        assertThat(accepted.localAddress()).isEqualTo(target);
        assertThat(accepted.remoteAddress().getAddress()).isEqualTo(bed.client().address());
    }

    @Test
    void aClosedSocketRefusesUse() throws Exception {
        ListeningSocket listener = listen();
        StreamSocket socket = connect(listener).server();
        MemorySegment buffer = memory(server, 64);
        socket.close();
        listener.close();
        bed.expectMisuse();

        assertFails(() -> socket.read(buffer, 0, 1), Errno.EINVAL);
        assertFails(() -> socket.write(buffer, 0, 1), Errno.EINVAL);
        assertFails(() -> socket.write(buffer, 0, 1, buffer, 1, 1), Errno.EINVAL);
        assertFails(listener::accept, Errno.EINVAL);
    }
}
