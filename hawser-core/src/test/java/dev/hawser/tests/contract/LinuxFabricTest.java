package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** What only the Linux fabric promises, with no device. */
class LinuxFabricTest extends Contract {
    @Override
    protected Testbed openTestbed() throws FabricException {
        return LinuxTestbed.loopback();
    }

    @Test
    void socketsAndThePollerAllocateNothing() throws Exception {
        Sockets pair = connect();
        MemorySegment buffer = memory(server, 4096);
        Poller poller = own(server.openPoller());
        long[] handled = {0};
        Poller.Watch watch = own(poller.watch(pair.server(), Poller.READABLE, _ -> handled[0]++));
        Runnable awake = () -> {};

        long allocated = Allocations.inSteadyState(() -> {
            pair.client().write(buffer, 0, 8);
            pair.client().write(buffer, 0, 8, buffer, 8, 8);
            watch.interest(Poller.READABLE | Poller.WRITABLE);
            poller.wakeUp();
            poller.poll(1_000_000, awake);
            watch.interest(Poller.READABLE);
            pair.server().read(buffer, 100, 1000);
            pair.server().read(buffer, 100, 1000);
        });

        assertThat(allocated).isZero();
        assertThat(handled[0]).isEqualTo(Allocations.ALL_ROUNDS);
    }

    /** A safepoint can overwrite errno between a call and its reading. */
    @Test
    void anEmptyReadIsNeverTakenForAFailureWhileTheJvmKeepsStopping() throws Exception {
        StreamSocket socket = connect().server();
        MemorySegment buffer = memory(server, 64);
        Thread stopper = Thread.ofPlatform().start(() -> {
            for (int i = 0; i < 300; i++) {
                var _ = Thread.getAllStackTraces();
            }
        });

        do {
            assertThat(socket.read(buffer, 0, 64)).isZero();
        } while (stopper.isAlive());
    }

    @Test
    void everyDescriptorIsCloseOnExecAndNonBlocking() throws Exception {
        Map<String, DescriptorFlags> before = DescriptorFlags.all();
        connect();
        own(server.openPoller());

        // A listener, two sockets, an epoll, an eventfd and a timerfd.
        assertThat(DescriptorFlags.openedSince(before)).hasSize(6).allSatisfy(flags -> {
            assertThat(flags.closeOnExec()).as(flags.target()).isTrue();
            assertThat(flags.nonBlocking() || flags.target().contains("eventpoll"))
                    .as(flags.target())
                    .isTrue();
        });
    }

    @Test
    void closedMemoryGoesBackToTheSystem() throws Exception {
        Memory memory = server.allocate(64 << 20);
        assertThat(memory.segment().address() % 4096).isZero();
        memory.segment().fill((byte) 1);
        long before = residentKib();

        memory.close();

        assertThat(before - residentKib()).isGreaterThan(32 << 10);
    }

    private static long residentKib() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmRSS:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    @Test
    void memoryThatCannotBeHadIsAnErrorThatGivesTheSize() {
        assertFails(() -> server.allocate(1L << 60), Errno.ENOMEM);
        assertThatThrownBy(() -> server.allocate(0)).hasMessageContaining("0 bytes");
    }

    @Test
    void aSocketRefusesMemoryThatIsClosedOutOfBoundsOrOnTheHeap() throws Exception {
        StreamSocket socket = connect().client();
        MemorySegment live = memory(client, 64);
        Memory closed = client.allocate(64);
        closed.close();

        assertThatThrownBy(() -> socket.read(closed.segment(), 0, 1)).isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> socket.write(live, 0, 1, closed.segment(), 0, 1))
                .isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> socket.read(live, 60, 5)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> socket.write(live, -1, 1)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> socket.read(live.asReadOnly(), 0, 1)).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> socket.write(MemorySegment.ofArray(new byte[8]), 0, 8))
                .isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void anUnusableAddressIsRefusedWithTheReason() throws Exception {
        InetSocketAddress listening = listen().localAddress();

        assertThatThrownBy(() -> client.connect(listening, new InetSocketAddress(InetAddress.ofLiteral("::1"), 0)))
                .hasMessageContaining("different IP versions");
        assertThatThrownBy(() -> server.listen(InetSocketAddress.createUnresolved("localhost", 0), 1))
                .hasMessageContaining("localhost is not resolved");
    }

    @Test
    void anotherThreadEndsAWait() throws Exception {
        Poller poller = own(server.openPoller());
        server.offload(() -> {
            settle();
            poller.wakeUp();
        });
        long start = server.nanoTime();

        poller.poll(Duration.ofMinutes(2).toNanos(), () -> {});

        assertThat(server.nanoTime() - start).isLessThan(Duration.ofMinutes(1).toNanos());
    }

    /** Each new poller takes the numbers of the one just closed, so a late write would end its first wait early. */
    @Test
    void aWakeUpThatRacesWithCloseNeverReachesAReusedDescriptor() throws Exception {
        AtomicReference<Poller> target = new AtomicReference<>(own(server.openPoller()));
        AtomicBoolean running = new AtomicBoolean(true);
        Thread waker = Thread.ofPlatform().start(() -> {
            while (running.get()) {
                target.get().wakeUp();
            }
        });
        try {
            for (int i = 0; i < 300; i++) {
                target.get().poll(Long.MAX_VALUE, () -> {});
                target.get().close();
                Poller next = own(server.openPoller());
                long start = server.nanoTime();
                next.poll(1_000_000, () -> {});
                assertThat(server.nanoTime() - start).isGreaterThanOrEqualTo(1_000_000);
                target.set(next);
            }
        } finally {
            running.set(false);
            waker.join();
        }
    }

    @Test
    void aHandlerMayCloseItsPoller() throws Exception {
        Poller poller = server.openPoller();
        for (int i = 0; i < 2; i++) {
            own(poller.watch(connect().server(), Poller.WRITABLE, _ -> {
                try {
                    poller.close();
                } catch (FabricException e) {
                    throw new AssertionError(e);
                }
            }));
        }

        assertThat(poller.poll(0, () -> {})).isEqualTo(1);
    }

    @Test
    void anOffloadThreadIsADaemonThatEndsWithItsCall() throws Exception {
        CompletableFuture<Thread> ran = new CompletableFuture<>();
        server.offload(() -> ran.complete(Thread.currentThread()));
        Thread thread = ran.get();

        assertThat(thread.isDaemon()).isTrue();
        assertThat(thread.join(Duration.ofSeconds(30))).isTrue();
    }
}
