module github.com/quarry/quarry/arenapb

go 1.26.0

require (
	github.com/quarry/quarry v0.0.0-20261231100859-052596701cda
	google.golang.org/protobuf v1.34.2
)

require golang.org/x/sys v0.51.0 // indirect

replace github.com/quarry/quarry => ../
