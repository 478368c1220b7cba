package dev.hawser.bench.agent;

import io.aeron.Aeron;
import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.ImageFragmentAssembler;
import io.aeron.Subscription;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.logbuffer.BufferClaim;
import io.aeron.logbuffer.FragmentHandler;
import java.io.File;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.agrona.DirectBuffer;
import org.agrona.IoUtil;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Aeron IPC, with exclusive publications, claims for small messages, the largest MTU, no bounds checks and pre-touched terms. There are only two cores, so the server's thread also runs the media driver, now and then.
 */
final class AeronLibrary implements Library {
    /** Small messages have streams of their own, whose terms stay in the caches. A message may fill an eighth of a term. */
    private static final List<String> CHANNELS = List.of("aeron:ipc?term-length=1m", "aeron:ipc?term-length=8m");

    private static final int LARGEST_CLAIM = 4096;
    private static final int MTU = 65_504;
    private static final int FRAGMENTS_PER_POLL = 256;
    private static final int POLLS_PER_DRIVER_RUN = 1024;

    /** The benchmark pauses both processes while other contenders run. */
    private static final long TIMEOUT_NS = Duration.ofHours(1).toNanos();

    private final Exchange exchange = new Exchange();
    private final Payload payload = new Payload();
    private final BufferClaim claim = new BufferClaim();
    private final UnsafeBuffer source;
    private final ExclusivePublication[] out = new ExclusivePublication[CHANNELS.size()];
    private final Image[] in = new Image[CHANNELS.size()];
    private Runnable whileWaiting = () -> {};

    AeronLibrary() {
        System.setProperty("agrona.disable.bounds.checks", "true");
        source = new UnsafeBuffer();
    }

    @Override
    public int serve(InetAddress local) {
        int name = Library.newName();
        MediaDriver driver = MediaDriver.launch(new MediaDriver.Context()
                .aeronDirectoryName(folder(name))
                .threadingMode(ThreadingMode.INVOKER)
                .ipcMtuLength(MTU)
                .termBufferSparseFile(false)
                .performStorageChecks(false)
                .clientLivenessTimeoutNs(TIMEOUT_NS)
                .publicationUnblockTimeoutNs(2 * TIMEOUT_NS)
                .errorHandler(Agent::die));
        AgentInvoker invoker = driver.sharedAgentInvoker();
        whileWaiting = invoker::invoke;
        Thread.ofPlatform().daemon().start(() -> {
            attach(context(name).driverAgentInvoker(invoker), 0, 10);
            answerForEver();
        });
        return name;
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress server) {
        attach(context(server.getPort()), 10, 0);
        for (int size : new int[] {64, MAX_SIZE}) {
            var _ = run("latency", size, 0);
        }
        // Both ends have mapped all that they need, and a process that is killed cannot clean up.
        IoUtil.delete(new File(folder(server.getPort())), false);
    }

    @Override
    public Outcome run(String test, int size, long nanos) {
        int lane = size <= LARGEST_CLAIM ? 0 : 1;
        FragmentHandler answers = new ImageFragmentAssembler(
                (buffer, at, length, _) -> {
                    touch(buffer, at, length);
                    exchange.onAnswer(buffer.getLong(at), buffer.getLong(at + length - Long.BYTES), length);
                },
                MAX_SIZE,
                true);
        CompletableFuture<Outcome> outcome = exchange.begin(test.equals("stream"), size, nanos);
        while (!outcome.isDone()) {
            step(out[lane], in[lane], size, answers);
        }
        return outcome.resultNow();
    }

    private void step(ExclusivePublication to, Image from, int size, FragmentHandler answers) {
        for (int i = 0; i < FRAGMENTS_PER_POLL && exchange.maySend(); i++) {
            send(to, exchange.next(), size);
        }
        from.poll(answers, FRAGMENTS_PER_POLL);
    }

    private void send(ExclusivePublication to, long stamp, int size) {
        if (Checker.touches(size) || (stamp & Checker.WHOLE) != 0) {
            source.wrap(payload.stamped(stamp, size).address(), size);
            offer(to, source, 0, size);
            return;
        }
        while (to.tryClaim(size, claim) < 0) {
            whileWaiting.run();
        }
        claim.buffer().putLong(claim.offset(), stamp);
        claim.buffer().putLong(claim.offset() + size - Long.BYTES, stamp);
        claim.commit();
    }

    private void offer(ExclusivePublication to, DirectBuffer buffer, int at, int size) {
        while (to.offer(buffer, at, size) < 0) {
            whileWaiting.run();
        }
    }

    private void answerForEver() {
        Checker checker = new Checker();
        FragmentHandler small = new ImageFragmentAssembler(
                (buffer, at, size, _) -> answer(out[0], checker, buffer, at, size), MAX_SIZE, true);
        FragmentHandler large = new ImageFragmentAssembler(
                (buffer, at, size, _) -> answer(out[1], checker, buffer, at, size), MAX_SIZE, true);
        while (true) {
            poll(in[0], small, 1);
            poll(in[1], large, 64);
            whileWaiting.run();
        }
    }

    /** A fragment counts as {@code weight} polls. */
    private static void poll(Image from, FragmentHandler handler, int weight) {
        int fragments = from.poll(handler, FRAGMENTS_PER_POLL);
        for (int left = fragments == 0 && weight > 1 ? 0 : POLLS_PER_DRIVER_RUN;
                left > 0;
                left -= 1 + weight * fragments) {
            fragments = from.poll(handler, FRAGMENTS_PER_POLL);
        }
    }

    private void answer(ExclusivePublication to, Checker checker, DirectBuffer buffer, int at, int size) {
        long stamp = buffer.getLong(at);
        checker.check(stamp, buffer.getLong(at + size - Long.BYTES));
        touch(buffer, at, size);
        if ((stamp & Checker.ECHO) != 0) {
            offer(to, buffer, at, size);
        } else if ((stamp & Checker.CONFIRM) != 0) {
            if ((stamp & Checker.WHOLE) != 0) {
                Checker.checkWhole(segment(buffer, at, size));
            }
            send(to, stamp, Checker.CONFIRMATION);
        }
    }

    private static void touch(DirectBuffer buffer, int at, int size) {
        if (Checker.touches(size)) {
            Checker.touch(segment(buffer, at, size));
        }
    }

    @SuppressWarnings("restricted")
    private static MemorySegment segment(DirectBuffer buffer, int at, int size) {
        return MemorySegment.ofAddress(buffer.addressOffset() + at).reinterpret(size);
    }

    private void attach(Aeron.Context context, int firstOut, int firstIn) {
        Aeron aeron = Aeron.connect(context);
        for (int lane = 0; lane < CHANNELS.size(); lane++) {
            out[lane] = aeron.addExclusivePublication(CHANNELS.get(lane), firstOut + lane);
            Subscription subscription = aeron.addSubscription(CHANNELS.get(lane), firstIn + lane);
            while (subscription.hasNoImages()) {
                aeron.conductorAgentInvoker().invoke();
                whileWaiting.run();
            }
            in[lane] = subscription.imageAtIndex(0);
        }
    }

    private static Aeron.Context context(int name) {
        return new Aeron.Context()
                .aeronDirectoryName(folder(name))
                .useConductorAgentInvoker(true)
                .preTouchMappedMemory(true)
                .errorHandler(Agent::die);
    }

    private static String folder(int name) {
        return "/dev/shm/hawser-bench-" + name;
    }
}
