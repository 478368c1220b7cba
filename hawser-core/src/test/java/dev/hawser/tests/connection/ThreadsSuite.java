package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.WaitMode;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Many threads on one connection at once. Each round has new nodes, whose ledgers must be empty afterwards. */
abstract class ThreadsSuite {
    private static final int ENDLESS = Integer.MAX_VALUE;

    abstract Medium medium();

    abstract int rounds();

    @Test
    void everyThreadGetsThroughWithNothingElseToWakeIt() throws Exception {
        for (int seed = 0; seed < rounds(); seed++) {
            try (Round round = new Round(seed, 60)) {
                round.crowd.await(
                        "everything arrives",
                        () -> round.out.received() + round.back.received() == 2 * CrowdedStream.SENDERS * 60
                                && round.answered.get() == 2 * 60,
                        () -> {});
                round.end(round.pair.client::shutdownOutput, round.pair.server::shutdownOutput);
                round.out.assertComplete();
                round.back.assertComplete();
            }
        }
    }

    @Test
    void aHalfCloseAmidSendsAndInterruptsLosesNothingThatWasAccepted() throws Exception {
        inMidFlow(round -> {
            Connection client = round.pair.client;
            round.end(
                    client::shutdownOutput,
                    client::shutdownOutput,
                    client.stream(1)::shutdownOutput,
                    round.pair.server::shutdownOutput);
            round.out.assertComplete();
            round.back.assertComplete();
        });
    }

    @Test
    void closesAmidSendsAndInterruptsLoseNothingThatWasAccepted() throws Exception {
        inMidFlow(round -> {
            Connection client = round.pair.client;
            round.end(client::close, client::close, client::shutdownOutput, round.pair.clientNode::close);
            Jobs.await(client.closed());
            round.out.assertComplete();
            round.back.assertNothingInvented();
        });
    }

    @Test
    void anAbortWakesEveryThreadAndNeverLooksLikeACleanEnd() throws Exception {
        inMidFlow(round -> {
            round.end(round.pair.client::abort, round.pair.client::abort);
            assertThat(round.out.anyEndedCleanly() || round.back.anyEndedCleanly())
                    .isFalse();
            round.out.assertNothingInvented();
            round.back.assertNothingInvented();
        });
    }

    @Test
    void bothNodesClosingAtOnceWakeEveryThread() throws Exception {
        inMidFlow(round -> {
            round.end(round.pair.clientNode::close, round.pair.serverNode::close);
            for (CrowdedStream traffic : List.of(round.out, round.back)) {
                traffic.assertNothingInvented();
            }
        });
    }

    private interface Ending {
        void of(Round round) throws Exception;
    }

    private void inMidFlow(Ending ending) throws Exception {
        for (int seed = 0; seed < rounds(); seed++) {
            try (Round round = new Round(seed, ENDLESS)) {
                Random random = new Random(seed);
                int messages = random.nextInt(1, 300);
                round.crowd.await(
                        "traffic flows",
                        () -> round.out.received() >= messages,
                        () -> round.crowd.interruptOne(random));
                ending.of(round);
            }
        }
    }

    /** Messages both ways on stream 0, and calls on stream 1. */
    private final class Round implements AutoCloseable {
        private final Crowd crowd = new Crowd();
        private final AtomicInteger answered = new AtomicInteger();
        private final Pair pair;
        private final CrowdedStream out;
        private final CrowdedStream back;
        private volatile boolean ending;

        Round(int seed, int quota) throws Exception {
            // Small queues make every thread wait. No heartbeat comes to the rescue of one that is not woken.
            pair = new Pair(
                    medium(),
                    medium().options()
                            .set(Option.CHECKED, seed % 4 == 3)
                            .set(Option.WAIT, seed % 2 == 0 ? WaitMode.SLEEP : WaitMode.ADAPTIVE)
                            .set("idle-trim", seed % 2 == 0 ? "1h" : "10ms")
                            .set("window", seed % 3 == 0 ? "4k" : "64k")
                            .set("send-queue", seed % 3 == 1 ? "1k" : "32k")
                            .set("heartbeat", "1h")
                            .set("peer-timeout", "24h")
                            .set(Option.PATH_TIMEOUT, Pair.PATIENCE)
                            .set(Option.CLOSE_TIMEOUT, Pair.PATIENCE.multipliedBy(2))
                            .build());
            out = new CrowdedStream(pair.client, pair.server, () -> ending);
            back = new CrowdedStream(pair.server, pair.client, () -> ending);
            pair.server.stream(1).onMessage(this::answer);
            out.start(crowd, quota);
            back.start(crowd, quota);
            crowd.add(() -> call(1L << 32, quota));
            crowd.add(() -> call(2L << 32, quota));
        }

        /** Runs the jobs at once, each on a thread of its own, and waits for every thread of the round. */
        void end(Jobs.Job... jobs) throws Exception {
            CountDownLatch ready = new CountDownLatch(jobs.length);
            ending = true;
            for (Jobs.Job job : jobs) {
                crowd.add(() -> {
                    ready.countDown();
                    ready.await();
                    job.run();
                });
            }
            crowd.join();
        }

        @Override
        public void close() {
            ending = true;
            pair.close();
        }

        private void answer(Message request) throws HawserException, InterruptedException {
            try {
                request.reply(request.segment());
            } catch (HawserException e) {
                if (!ending) {
                    throw e;
                }
            }
        }

        private void call(long caller, int quota) throws HawserException {
            for (int number = 0; number < quota; number++) {
                byte[] request = Noise.bytes(16, caller + number);
                try (Message reply = pair.client.stream(1).call(request, Duration.ofHours(1))) {
                    assertThat(reply.toByteArray()).isEqualTo(request);
                    answered.incrementAndGet();
                } catch (InterruptedException _) {
                    // Its reply is dropped, and must not be taken for the next one's.
                } catch (HawserException e) {
                    if (!ending) {
                        throw e;
                    }
                    return;
                }
            }
        }
    }
}
