package jsondecode

import (
	"encoding/json"
	"time"
)

// fhirBundle is the type of synthea_fhir.json. One struct serves every kind of
// resource, so a key whose type depends on the kind is left raw.
type fhirBundle struct {
	ResourceType string `json:"resourceType"`
	Type         string `json:"type"`
	Entry        []struct {
		FullURL  string        `json:"fullUrl"`
		Resource *fhirResource `json:"resource"`
		Request  *struct {
			Method string `json:"method"`
			URL    string `json:"url"`
		} `json:"request"`
	} `json:"entry"`
}

type fhirResource struct {
	ResourceType string `json:"resourceType"`
	ID           string `json:"id"`
	Text         struct {
		Status string `json:"status"`
		Div    string `json:"div"`
	} `json:"text"`
	Extension []struct {
		URL       string `json:"url"`
		Extension []struct {
			URL         string     `json:"url"`
			ValueCoding fhirCoding `json:"valueCoding"`
			ValueString string     `json:"valueString"`
		} `json:"extension"`
		ValueString  string `json:"valueString"`
		ValueCode    string `json:"valueCode"`
		ValueAddress struct {
			City    string `json:"city"`
			State   string `json:"state"`
			Country string `json:"country"`
		} `json:"valueAddress"`
		ValueDecimal float64 `json:"valueDecimal"`
	} `json:"extension"`
	Identifier []struct {
		System string      `json:"system"`
		Value  string      `json:"value"`
		Type   fhirConcept `json:"type"`
		Use    string      `json:"use"`
	} `json:"identifier"`
	Name    json.RawMessage `json:"name"`
	Telecom []struct {
		System string `json:"system"`
		Value  string `json:"value"`
		Use    string `json:"use"`
	} `json:"telecom"`
	Gender           string    `json:"gender"`
	BirthDate        string    `json:"birthDate"`
	DeceasedDateTime time.Time `json:"deceasedDateTime"`
	Address          []struct {
		Extension []struct {
			URL       string `json:"url"`
			Extension []struct {
				URL          string  `json:"url"`
				ValueDecimal float64 `json:"valueDecimal"`
			} `json:"extension"`
		} `json:"extension"`
		Line       []string `json:"line"`
		City       string   `json:"city"`
		State      string   `json:"state"`
		PostalCode string   `json:"postalCode"`
		Country    string   `json:"country"`
	} `json:"address"`
	MaritalStatus        fhirConcept `json:"maritalStatus"`
	MultipleBirthBoolean bool        `json:"multipleBirthBoolean"`
	Communication        []struct {
		Language fhirConcept `json:"language"`
	} `json:"communication"`
	Active      bool            `json:"active"`
	Type        json.RawMessage `json:"type"`
	Status      string          `json:"status"`
	Class       fhirCoding      `json:"class"`
	Subject     fhirReference   `json:"subject"`
	Participant []struct {
		Individual fhirReference `json:"individual"`
		Role       []fhirConcept `json:"role"`
		Member     fhirReference `json:"member"`
	} `json:"participant"`
	Period             fhirPeriod    `json:"period"`
	ServiceProvider    fhirReference `json:"serviceProvider"`
	ClinicalStatus     fhirConcept   `json:"clinicalStatus"`
	VerificationStatus fhirConcept   `json:"verificationStatus"`
	Code               fhirConcept   `json:"code"`
	Encounter          fhirReference `json:"encounter"`
	OnsetDateTime      time.Time     `json:"onsetDateTime"`
	RecordedDate       time.Time     `json:"recordedDate"`
	Use                string        `json:"use"`
	Patient            fhirReference `json:"patient"`
	BillablePeriod     fhirPeriod    `json:"billablePeriod"`
	Created            time.Time     `json:"created"`
	Provider           fhirReference `json:"provider"`
	Priority           fhirConcept   `json:"priority"`
	Diagnosis          []struct {
		Sequence           int64         `json:"sequence"`
		DiagnosisReference fhirReference `json:"diagnosisReference"`
		Type               []fhirConcept `json:"type"`
	} `json:"diagnosis"`
	Insurance []struct {
		Sequence int64         `json:"sequence"`
		Focal    bool          `json:"focal"`
		Coverage fhirReference `json:"coverage"`
	} `json:"insurance"`
	Item []struct {
		Sequence                int64           `json:"sequence"`
		ProductOrService        fhirConcept     `json:"productOrService"`
		Encounter               []fhirReference `json:"encounter"`
		DiagnosisSequence       []int64         `json:"diagnosisSequence"`
		Category                fhirConcept     `json:"category"`
		ServicedPeriod          fhirPeriod      `json:"servicedPeriod"`
		LocationCodeableConcept fhirConcept     `json:"locationCodeableConcept"`
		ProcedureSequence       []int64         `json:"procedureSequence"`
		Net                     fhirMoney       `json:"net"`
		Adjudication            []struct {
			Category fhirConcept `json:"category"`
			Amount   fhirMoney   `json:"amount"`
		} `json:"adjudication"`
		InformationSequence []int64 `json:"informationSequence"`
	} `json:"item"`
	Total     json.RawMessage `json:"total"`
	Contained []struct {
		ResourceType string          `json:"resourceType"`
		ID           string          `json:"id"`
		Status       string          `json:"status"`
		Intent       string          `json:"intent"`
		Subject      fhirReference   `json:"subject"`
		Requester    fhirReference   `json:"requester"`
		Performer    []fhirReference `json:"performer"`
		Type         fhirConcept     `json:"type"`
		Beneficiary  fhirReference   `json:"beneficiary"`
		Payor        []fhirReference `json:"payor"`
	} `json:"contained"`
	Insurer  fhirReference `json:"insurer"`
	Referral fhirReference `json:"referral"`
	Claim    fhirReference `json:"claim"`
	Outcome  string        `json:"outcome"`
	CareTeam []struct {
		Sequence  int64         `json:"sequence"`
		Provider  fhirReference `json:"provider"`
		Role      fhirConcept   `json:"role"`
		Reference string        `json:"reference"`
	} `json:"careTeam"`
	Payment struct {
		Amount fhirMoney `json:"amount"`
	} `json:"payment"`
	ReasonCode           []fhirConcept   `json:"reasonCode"`
	ManagingOrganization []fhirReference `json:"managingOrganization"`
	Intent               string          `json:"intent"`
	Category             []fhirConcept   `json:"category"`
	Addresses            []fhirReference `json:"addresses"`
	Activity             []struct {
		Detail struct {
			Code     fhirConcept   `json:"code"`
			Status   string        `json:"status"`
			Location fhirReference `json:"location"`
		} `json:"detail"`
	} `json:"activity"`
	MedicationCodeableConcept fhirConcept     `json:"medicationCodeableConcept"`
	AuthoredOn                time.Time       `json:"authoredOn"`
	Requester                 fhirReference   `json:"requester"`
	ReasonReference           []fhirReference `json:"reasonReference"`
	Prescription              fhirReference   `json:"prescription"`
	LifecycleStatus           string          `json:"lifecycleStatus"`
	AchievementStatus         fhirConcept     `json:"achievementStatus"`
	Description               fhirConcept     `json:"description"`
	Goal                      []fhirReference `json:"goal"`
	AbatementDateTime         time.Time       `json:"abatementDateTime"`
	EffectiveDateTime         time.Time       `json:"effectiveDateTime"`
	Issued                    time.Time       `json:"issued"`
	ValueQuantity             fhirQuantity    `json:"valueQuantity"`
	PerformedPeriod           fhirPeriod      `json:"performedPeriod"`
	DosageInstruction         []struct {
		Sequence int64 `json:"sequence"`
		Timing   struct {
			Repeat struct {
				Frequency  int64   `json:"frequency"`
				Period     float64 `json:"period"`
				PeriodUnit string  `json:"periodUnit"`
			} `json:"repeat"`
		} `json:"timing"`
		AsNeededBoolean bool `json:"asNeededBoolean"`
		DoseAndRate     []struct {
			Type         fhirConcept `json:"type"`
			DoseQuantity fhirMoney   `json:"doseQuantity"`
		} `json:"doseAndRate"`
	} `json:"dosageInstruction"`
	Started           time.Time `json:"started"`
	NumberOfSeries    int64     `json:"numberOfSeries"`
	NumberOfInstances int64     `json:"numberOfInstances"`
	Series            []struct {
		UID               string     `json:"uid"`
		Number            int64      `json:"number"`
		Modality          fhirCoding `json:"modality"`
		NumberOfInstances int64      `json:"numberOfInstances"`
		BodySite          fhirCoding `json:"bodySite"`
		Started           time.Time  `json:"started"`
		Instance          []struct {
			UID      string     `json:"uid"`
			SopClass fhirCoding `json:"sopClass"`
			Number   int64      `json:"number"`
			Title    string     `json:"title"`
		} `json:"instance"`
	} `json:"series"`
	Procedure []struct {
		Sequence           int64         `json:"sequence"`
		ProcedureReference fhirReference `json:"procedureReference"`
	} `json:"procedure"`
	VaccineCode        fhirConcept `json:"vaccineCode"`
	OccurrenceDateTime time.Time   `json:"occurrenceDateTime"`
	PrimarySource      bool        `json:"primarySource"`
	SupportingInfo     []struct {
		Sequence       int64         `json:"sequence"`
		Category       fhirConcept   `json:"category"`
		ValueReference fhirReference `json:"valueReference"`
	} `json:"supportingInfo"`
	Component []struct {
		Code          fhirConcept  `json:"code"`
		ValueQuantity fhirQuantity `json:"valueQuantity"`
	} `json:"component"`
	ValueCodeableConcept fhirConcept     `json:"valueCodeableConcept"`
	Result               []fhirReference `json:"result"`
}

type fhirConcept struct {
	Coding []fhirCoding `json:"coding"`
	Text   string       `json:"text"`
}

type fhirReference struct {
	Reference string `json:"reference"`
	Display   string `json:"display"`
}

type fhirPeriod struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

type fhirMoney struct {
	Value    float64 `json:"value"`
	Currency string  `json:"currency"`
}

type fhirCoding struct {
	System  string `json:"system"`
	Code    string `json:"code"`
	Display string `json:"display"`
}

type fhirQuantity struct {
	Value  float64 `json:"value"`
	Unit   string  `json:"unit"`
	System string  `json:"system"`
	Code   string  `json:"code"`
}
