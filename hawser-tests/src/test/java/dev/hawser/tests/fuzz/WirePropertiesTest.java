package dev.hawser.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.text.PeerText;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;

class WirePropertiesTest {
    @Property(seed = "1", tries = 1)
    void theSamplesHoldEveryTypeOfControlFrame(@ForAll Random random) {
        assertThat(Samples.controls(random, "").stream().<Class<?>>map(Control::getClass))
                .containsAll(typesOf(Control.class));
    }

    @Property(seed = "1", tries = 300)
    void aControlFrameSurvivesTheWireAtAnyOffsetWithUnknownBytesBehindIt(
            @ForAll Random random,
            @ForAll @StringLength(max = 60) String text,
            @ForAll @IntRange(max = 15) int at,
            @ForAll @Size(max = 40) byte[] extra)
            throws Violation {
        for (Control control : Samples.controls(random, PeerText.printable(text))) {
            byte[] bytes = Samples.join(List.of(new byte[at], ControlCodec.encode(control), extra));
            assertThat(decode(bytes, at, bytes.length - at)).isEqualTo(control);
        }
    }

    @Property(seed = "1", tries = 10)
    void aControlFrameCutShortAnywhereIsAViolation(@ForAll Random random, @ForAll @StringLength(max = 20) String text) {
        for (Control control : Samples.controls(random, text)) {
            byte[] frame = ControlCodec.encode(control);
            IntStream.range(Frames.HEADER, frame.length)
                    .forEach(length ->
                            assertThatThrownBy(() -> decode(frame, 0, length)).isInstanceOf(Violation.class));
        }
    }

    @Property(seed = "1", tries = 100)
    void anyTextFitsAFrameAndArrivesWithoutControlCharacters(
            @ForAll Random random, @ForAll @StringLength(max = 3000) String text) throws Violation {
        for (Control control : Samples.controls(random, text)) {
            byte[] frame = ControlCodec.encode(control);
            assertThat(frame).hasSizeLessThanOrEqualTo(ControlCodec.MAX_LENGTH);
            assertThat(decode(frame, 0, frame.length).toString())
                    .doesNotContainPattern("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");
        }
    }

    @Property(seed = "1", tries = 30)
    void everyServiceMessageSurvivesTheWireAndOneCutShortIsAViolation(@ForAll Random random) throws Violation {
        List<Service> messages = Samples.services(random);
        assertThat(messages.stream().<Class<?>>map(Service::getClass)).containsAll(typesOf(Service.class));
        for (Service message : messages) {
            byte[] bytes = ServiceCodec.encode(message);
            assertThat(ServiceCodec.decode(bytes)).isEqualTo(message);
            IntStream.range(0, bytes.length)
                    .forEach(length -> assertThatThrownBy(() -> ServiceCodec.decode(Arrays.copyOf(bytes, length)))
                            .isInstanceOf(Violation.class));
        }
    }

    @Property(seed = "1")
    void headerFieldsDoNotOverlap(
            @ForAll @IntRange(max = 255) int type,
            @ForAll @IntRange(max = 255) int flags,
            @ForAll @IntRange(max = 65_535) int stream,
            @ForAll @IntRange(min = Frames.HEADER, max = Frames.MAX_LENGTH) int length,
            @ForAll @Size(4) int[] words)
            throws Violation {
        MemorySegment frame = MemorySegment.ofArray(new byte[1 + Frames.STREAM_HEADER]);
        Frames.writeStreamHeader(frame, 1, Frames.lead(type, flags, stream, length), words[1]);
        Frames.writeFeedback(frame, 1, words[2], words[3]);
        Frames.writeCredits(frame, 1, words[0]);
        long lead = Frames.lead(frame, 1);
        assertThat(List.of(Frames.type(lead), Frames.flags(lead), Frames.stream(lead)))
                .containsExactly(type, flags, stream);
        assertThat(Frames.length(lead, Frames.MAX_LENGTH)).isEqualTo(length);
        assertThat(words)
                .containsExactly(
                        Frames.credits(frame, 1),
                        Frames.sequence(frame, 1),
                        Frames.ack(Frames.feedback(frame, 1)),
                        Frames.consumed(Frames.feedback(frame, 1)));
    }

    @Property(seed = "1")
    void aRecordHeaderSurvivesTheWire(
            @ForAll int size, @ForAll @IntRange(max = 3) int kind, @ForAll @IntRange(max = Records.MAX_CALL) int call) {
        MemorySegment memory = MemorySegment.ofArray(new byte[Records.HEADER]);
        Records.writeHeader(memory, 0, size, Records.tag(kind, call));
        long header = Records.readHeader(memory, 0);
        assertThat(List.of(
                        Records.size(header), Records.kind(Records.tagOf(header)), Records.call(Records.tagOf(header))))
                .containsExactly(size, kind, call);
    }

    private static Control decode(byte[] bytes, int at, int length) throws Violation {
        MemorySegment memory = MemorySegment.ofArray(bytes);
        memory.set(Bytes.INT, at + 4, length);
        return ControlCodec.decode(memory, at, length);
    }

    private static List<Class<?>> typesOf(Class<?> type) {
        return Modifier.isFinal(type.getModifiers())
                ? List.of(type)
                : Arrays.stream(type.getPermittedSubclasses())
                        .flatMap(sub -> typesOf(sub).stream())
                        .toList();
    }
}
