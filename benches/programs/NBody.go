// The same program as NBody.tart.
package main

import (
	"fmt"
	"math"
)

type body struct{ x, y, z, vx, vy, vz, mass float64 }

func advance(bodies []*body, dt float64) {
	for i := 0; i < len(bodies); i++ {
		a := bodies[i]
		for j := i + 1; j < len(bodies); j++ {
			b := bodies[j]
			dx, dy, dz := a.x-b.x, a.y-b.y, a.z-b.z
			squared := dx*dx + dy*dy + dz*dz
			pull := dt / (squared * math.Sqrt(squared))
			a.vx -= dx * b.mass * pull
			a.vy -= dy * b.mass * pull
			a.vz -= dz * b.mass * pull
			b.vx += dx * a.mass * pull
			b.vy += dy * a.mass * pull
			b.vz += dz * a.mass * pull
		}
	}
	for _, body := range bodies {
		body.x += dt * body.vx
		body.y += dt * body.vy
		body.z += dt * body.vz
	}
}

func main() {
	bodies := []*body{{mass: 40}}
	for i := 1; i < 5; i++ {
		x := float64(i * 5)
		bodies = append(bodies, &body{x: x, z: float64(i) / 8, vy: math.Sqrt(40 / x), mass: 0.001})
	}
	for step := 0; step < 5_000_000; step++ {
		advance(bodies, 0.01)
	}
	fmt.Printf("%f %f\n", bodies[1].x, bodies[4].z)
}
