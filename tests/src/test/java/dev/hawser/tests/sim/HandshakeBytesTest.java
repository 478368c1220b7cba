package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HandshakeBytesTest extends Simulated {
    /** What each end writes up to and including its part in agreeing on RDMA. */
    private final Map<Boolean, List<byte[]>> handshake = Map.of(true, new ArrayList<>(), false, new ArrayList<>());

    @BeforeEach
    void recordAHandshake() {
        startPair(Profile.MLX5, Script.BRIEF.then(Script.Ending.HOLD));
        sim.tcp().tamper((fromDialer, _, written) -> {
            if (client.ends().isEmpty()) {
                handshake.get(fromDialer).add(written);
            }
            return List.of(written);
        });
        connect(Script.IDLE);
        sim.tcp().tamper(null);
        assertThat(length(true)).isGreaterThan(80);
        assertThat(length(false)).isGreaterThan(80);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSplitAtAnyByteChangesNothing(boolean side) {
        for (int at = 1; at < length(side); at++) {
            tamperAt(side, at, (head, tail) -> List.of(head, tail));
            assertRdmaWorks();
        }
    }

    @Test
    void oneByteAtATimeChangesNothing() {
        sim.tcp()
                .tamper((_, _, written) -> IntStream.range(0, written.length)
                        .mapToObj(i -> new byte[] {written[i]})
                        .toList());
        assertRdmaWorks();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRecordCutShortAtAnyByteHarmsThatConnectionAlone(boolean side) {
        for (int at = 0; at < length(side); at++) {
            tamperAt(side, at, (head, _) -> List.of(head));
            assertOnlyThatConnectionSuffers();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRepeatedRecordHarmsThatConnectionAlone(boolean side) {
        for (int at : starts(side)) {
            tamperAt(side, at, (_, record) -> List.of(record, record));
            assertOnlyThatConnectionSuffers();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRecordOutOfTurnHarmsThatConnectionAlone(boolean side) {
        List<byte[]> everyRecord = new ArrayList<>(handshake.get(true));
        everyRecord.addAll(handshake.get(false));
        for (int at : starts(side)) {
            for (byte[] other : everyRecord) {
                tamperAt(side, at, (_, record) -> List.of(other, record));
                assertOnlyThatConnectionSuffers();
            }
        }
    }

    private int length(boolean side) {
        return handshake.get(side).stream().mapToInt(bytes -> bytes.length).sum();
    }

    private List<Integer> starts(boolean side) {
        List<Integer> starts = new ArrayList<>();
        int at = 0;
        for (byte[] record : handshake.get(side)) {
            starts.add(at);
            at += record.length;
        }
        return starts;
    }

    /** Replaces the write that holds one byte of one direction, given what is before that byte and the rest. */
    private void tamperAt(boolean side, int at, BiFunction<byte[], byte[], List<byte[]>> replace) {
        sim.tcp().tamper((fromDialer, offset, written) -> {
            int cut = (int) (at - offset);
            return fromDialer == side && cut >= 0 && cut < written.length
                    ? replace.apply(Arrays.copyOf(written, cut), Arrays.copyOfRange(written, cut, written.length))
                    : List.of(written);
        });
    }

    private void assertRdmaWorks() {
        End end = connect(Script.BRIEF);
        end.peer().resume();
        cluster.awaitEnd(end);
        cluster.assertCarried(end, true);
        assertThat(end.error()).isNull();
    }

    private void assertOnlyThatConnectionSuffers() {
        model.broken();
        Attempt attempt = client.dial(server, Script.BRIEF.then(Script.Ending.CLOSE));
        cluster.await(
                "the attempt ends",
                () -> attempt.isOver()
                        && (attempt.end() == null || attempt.end().isOver()));
        sim.await(
                "the server lets go",
                Duration.ofSeconds(30),
                () -> server.process().count(Kind.SOCKET) == 1);
        model.calm();
        sim.tcp().tamper(null);
        assertRdmaWorks();
        assertThat(client.ends().getFirst().hasEnded()).isFalse();
    }
}
