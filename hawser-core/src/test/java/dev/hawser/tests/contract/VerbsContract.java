package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.WorkStatus;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test two ends, whose queue pairs are in RESET. */
public abstract class VerbsContract extends Contract {
    End sender;
    End receiver;

    @BeforeEach
    final void openEnds() throws FabricException {
        sender = new End(this, bed.client());
        receiver = new End(this, bed.server());
        fill(sender.memory, 1);
    }

    final void connectEnds() throws FabricException {
        receiver.connect(sender);
        sender.connect(receiver);
    }

    /** Sends one message, and checks both completions and the bytes. */
    final void assertOneMessageCrosses(int length) throws FabricException {
        receiver.receive(-1, 0, End.BYTES);
        sender.send(Long.MIN_VALUE + 5, QueuePairHandle.SIGNALLED, 0, length);

        assertThat(receiver.completion()).isEqualTo(new End.Completion(-1, WorkStatus.SUCCESS, length));
        assertThat(sender.completion())
                .returns(Long.MIN_VALUE + 5, End.Completion::workId)
                .returns(WorkStatus.SUCCESS, End.Completion::status);
        assertThat(bytes(receiver.memory, 0, length)).isEqualTo(bytes(sender.memory, 0, length));
    }
}
