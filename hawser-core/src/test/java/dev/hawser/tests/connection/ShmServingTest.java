package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class ShmServingTest extends ServingSuite {
    @Override
    Medium medium() {
        return Medium.SHM;
    }
}
