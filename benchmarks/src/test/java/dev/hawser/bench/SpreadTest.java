package dev.hawser.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class SpreadTest {
    @Test
    void theMedianOfAnEvenCountLiesBetweenTheMiddleTwo() {
        assertThat(Spread.of(List.of(9.0, 1.0, 4.0, 2.0))).isEqualTo(new Spread(3, 1, 9));
        assertThat(Spread.of(List.of(9.0, 1.0, 4.0))).isEqualTo(new Spread(4, 1, 9));
    }

    @Test
    void aSlowTurnForBothSidesLeavesTheRatioAlone() {
        assertThat(Spread.ofRatios(List.of(2.0, 20.0, 4.0), List.of(1.0, 10.0, 2.0)))
                .isEqualTo(new Spread(2, 2, 2));
    }
}
