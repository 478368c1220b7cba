package dev.hawser.tests.operate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.ResourcesMXBean;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Rig.RDMA)
@Tag(Rig.DIRECT)
class RdmaInspectionTest extends InspectionSuite {
    RdmaInspectionTest() {
        super(Medium.RDMA);
    }

    @Test
    void aConnectionOutlivesItsQueuePair() throws Exception {
        ResourcesMXBean.Entry queuePair = last("queue-pair");
        assertThat(queuePair.detail()).containsPattern("queue pair [0-9]+");
        assertThat(queuePair.pinnedBytes()).isPositive();
        operator.release(queuePair.id());
        near.send(new byte[3]);
        assertThat(far.receive(WAIT).size()).isEqualTo(3);
        assertThat(near.count(Counter.FAILOVERS)).isOne();
    }
}
